# Defines `need` and `from_conda`, which install programs. Source it with $root set to the repository.
toolchain="$root/.toolchain"

# PostgreSQL refuses to run as root, and the user that runs it instead may be shut out of this folder.
if [ "$(id -u)" = 0 ] && ! node -e 'process.setgid(65534); process.setuid(65534); fs.readdirSync(process.argv[1])' "$root" 2>/dev/null; then
  toolchain=/var/cache/esg-toolchain
fi

# need PROGRAM CONDA_PACKAGES DEBIAN_PACKAGES
# Leaves PROGRAM on the PATH: the system's if there is one, else conda-forge's, else Debian's.
need() {
  prefix="$toolchain/$1"
  # Last, because a conda folder also holds its own openssl, python and the like.
  PATH="$PATH:$prefix/bin"
  has "$1" && return
  [ -n "$2" ] && from_conda "$prefix" "$2" && has "$1" && return
  if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    echo "Installing $3 with apt-get ..." >&2
    apt-get update -qq >&2
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $3 >&2
  fi
  has "$1" && return
  echo "This needs $1. Install it (on Debian: sudo apt-get install $3) and run this again." >&2
  exit 2
}

# from_conda PREFIX PACKAGES
# Makes the environment, or adds the packages to the one that is there.
from_conda() {
  installer=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  echo "Installing $2 from conda-forge into $1 ..." >&2
  if [ -d "$1/conda-meta" ]; then verb=install; else verb=create; fi
  "$installer" "$verb" --yes --quiet --prefix "$1" --override-channels --channel conda-forge $2 >&2
}

has() {
  # Debian keeps PostgreSQL's server programs off the PATH.
  for folder in /usr/lib/postgresql/*/bin; do
    [ -x "$folder/$1" ] && PATH="$PATH:$folder"
  done
  command -v "$1" >/dev/null
}
