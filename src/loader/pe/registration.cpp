#include "loader/pe/backend.h"

namespace dlgraft::loader {
namespace {

DLGRAFT_REGISTER_BACKEND(link::Format::pe, PeBackend);

}  // namespace
}  // namespace dlgraft::loader
