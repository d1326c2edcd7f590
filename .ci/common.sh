# What the scripts beside this one share. They take their tools from .venv, or from $PYTHON.
set -euo pipefail
checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python=${PYTHON:-$checkout/.venv/bin/python}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each kind of build gets a copy of the tree, so that none disturbs the checkout or another.
enter_copy() {
    git -C "$checkout" ls-files --cached --others --exclude-standard -z |
        tar -C "$checkout" --null -cT - | tar -xC "$scratch"
    cd "$scratch"
}

# debian_packages NAME...: installs those that are missing.
debian_packages() {
    [ "$(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1 | sort -u)" = installed ] &&
        return
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# conda_python FOLDER OPTION_OR_PACKAGE...
conda_python() {
    micromamba create --quiet --yes --override-channels -c conda-forge --prefix "$PWD/$1" "${@:2}"
}

# foreign_packages FOLDER PIP_OPTION...: what the tests need, for a Python that cannot run here.
foreign_packages() {
    "$python" -m pip install --quiet --only-binary :all: --no-compile --target "$@" \
        numpy ml_dtypes pytest hypothesis einops pillow
}
