# Debian roots, for the scripts that prove things in them. Source it after common.sh; it runs nothing.
# shellcheck shell=bash

ROOTS=${OPSERVE_ROOTS:-$ROOT/build/roots}

# make_root NAME SUITE: a bare Debian, unless the root exists.
make_root() {
  local root=$ROOTS/$1
  [[ -d $root/usr && ! -d $root/debootstrap ]] || debootstrap --variant=minbase "$2" "$root"
  # This machine's way to the packages.
  cp /etc/hosts /etc/resolv.conf "$root/etc"
  apt-config dump --no-empty Acquire >"$root/etc/apt/apt.conf.d/50host"
  # As in Debian's slim image.
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/speed"
  printf 'path-exclude /usr/share/%s/*\n' doc info locale man >"$root/etc/dpkg/dpkg.cfg.d/slim"
  echo 'path-include /usr/share/doc/*/copyright' >>"$root/etc/dpkg/dpkg.cfg.d/slim"
  rm -rf "$root"/usr/share/{doc,info,locale,man}/* "$root"/var/cache/apt/{*.bin,archives/*.deb}
}

# copy_source NAME: into /src, as the Dockerfile copies it, beside what an earlier run has built.
# The files are dated now, since a changed one may be older than that build. ccache spares the rest.
copy_source() {
  local source=$ROOTS/$1/src
  mkdir -p "$source"
  find "$source" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
  tar --create --directory="$ROOT" --exclude=./{.cache,.git,build} --exclude=__pycache__ . |
    tar --extract --touch --directory="$source"
}

# mount_system NAME: only for a mount namespace of its own.
mount_system() {
  mount --bind "$ROOTS/$1" "$ROOTS/$1"
  mount --rbind /dev "$ROOTS/$1/dev"
  mount --rbind /sys "$ROOTS/$1/sys"
  mount --types proc proc "$ROOTS/$1/proc"
}
