// Writes a bundle: a ZIP file whose entries are stored and aligned, and which has nothing of the machine or the time.
#pragma once

#include "inspect/bundle_contents.h"

namespace dlgraft::cli {

// A failure leaves any earlier file as it was. The error gives the cause; the caller names the file.
Result<void> write_bundle(const std::string& path, const inspect::BundleContents& contents);

}  // namespace dlgraft::cli
