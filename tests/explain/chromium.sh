#!/bin/sh
# chromium.sh ARGUMENT...
# Runs the Chromium on PATH without a window, a profile of the user's, or any use of the network.
set -eu
profile=$(mktemp -d)
trap 'rm -rf "$profile"' EXIT
# It refuses to start as root with its sandbox on.
if [ "$(id -u)" = 0 ]; then set -- --no-sandbox "$@"; fi
# These features start a process for each page, or load the browser's own pages, which nobody sees here.
unneeded=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess
unneeded=$unneeded,WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI
chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
  --disable-component-update --disable-sync --user-data-dir="$profile" \
  --disable-site-isolation-trials --disable-features="$unneeded" "$@"
