#!/bin/sh
# On Debian and Ubuntu: install the libraries and fonts that Qt needs, or print the command.
command -v dpkg-query >/dev/null && command -v apt-get >/dev/null || exit 0

wanted="libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libx11-xcb1 libxcb-cursor0
libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-randr0 libxcb-render-util0 libxcb-shape0
libxcb-xkb1 libxkbcommon-x11-0 fonts-dejavu-core fonts-inter fonts-jetbrains-mono fonts-noto-cjk
fonts-noto-color-emoji fonts-noto-core"
for option in "$@"; do
    case $option in
        --with-xvfb) wanted="$wanted xauth xdotool xvfb" ;;
        --with-ripgrep) wanted="$wanted ripgrep" ;;
    esac
done

missing=""
for package in $wanted; do
    # Newer releases add "t64" to some library names.
    dpkg-query -W -f '${Status}\n' "$package" "${package}t64" 2>/dev/null |
        grep -q 'ok installed' || missing="$missing $package"
done
[ -z "$missing" ] && exit 0

if [ "$(id -u)" = 0 ] && apt-get update -qq &&
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing; then
    exit 0
fi
echo "Some libraries, fonts or tools are missing. To install them, run:" >&2
echo "    sudo apt-get install$missing" >&2
