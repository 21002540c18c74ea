#!/usr/bin/env bash
# build.sh BOARD BUILD_FOLDER, at the top of MicroPython's source. `ftmkit firmware` runs it.
here=$(cd "$(dirname "$0")" && pwd)
board=$1 build=$2
set --  # export.sh reads the arguments too

. "$IDF_PATH/export.sh"  # which ends well even where it has failed
if ! idf.py --version > /dev/null; then
    echo "ESP-IDF's tools are not installed. Run $IDF_PATH/install.sh" >&2
    exit 1
fi
if ! command -v cmake > /dev/null; then
    echo "ESP-IDF needs cmake. Install it with your system's package manager." >&2
    exit 1
fi
set -e

# First, or it would be built with the port's variables; and apart from a build for another system.
make -C mpy-cross BUILD="$build"
export MICROPY_MPYCROSS=$PWD/mpy-cross/$build/mpy-cross
cd ports/esp32
options=(BOARD_DIR="$here/$board" BUILD="$build" FROZEN_MANIFEST="$here/manifest.py"
    USER_C_MODULES="$here/../cmodule/micropython.cmake")
if [ -e ../../.git ]; then
    make "${options[@]}" submodules
fi
# ESP-IDF reads a board's defaults only where there is no sdkconfig yet.
rm -f "$build/sdkconfig" "$build/firmware.bin"
make "${options[@]}"
