#!/usr/bin/env bash
# build.sh BOARD BUILD_FOLDER, at the top of MicroPython's source. `ftmkit firmware` runs it.
here=$(cd "$(dirname "$0")" && pwd)
board=$1 build=$2
set --  # export.sh reads the arguments too

if ! . "$IDF_PATH/export.sh"; then
    echo "ESP-IDF's tools are not installed. Run $IDF_PATH/install.sh" >&2
    exit 1
fi
set -e

# First, or it would be built with the port's variables.
make -C mpy-cross
cd ports/esp32
options=(BOARD_DIR="$here/$board" BUILD="$build" USER_C_MODULES="$here/../cmodule/micropython.cmake")
if [ -e ../../.git ]; then
    make "${options[@]}" submodules
fi
# ESP-IDF reads a board's defaults only where there is no sdkconfig yet.
rm -f "$build/sdkconfig" "$build/firmware.bin"
make "${options[@]}"
