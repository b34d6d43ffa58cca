# shellcheck shell=bash
# Sets uoclust_root, python, and the array uoclust that runs the command, from this file's own place: in someone
# else's recipe, steps/, utils/ and path.sh are Kaldi's.
uoclust_root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=utils/python_version.sh
. "$uoclust_root/utils/python_version.sh"
python=${UOCLUST_PYTHON:-$uoclust_root/.venv/bin/python}
[ -n "${UOCLUST_PYTHON:-}" ] || [ -x "$python" ] || python=python3
if ! python=$(command -v "$python"); then
  echo "$0: no Python found; run $uoclust_root/install.sh, or set UOCLUST_PYTHON" >&2
  exit 1
fi
# pip writes .venv/bin/uoclust after the dependencies. Any other Python is checked, once, by the outermost script.
if ! [[ $python == "${UOCLUST_CHECKED:-}" || ($python == "$uoclust_root/.venv/bin/python" &&
  -x ${python%/*}/uoclust && -x $python$uoclust_python_version) ]]; then
  if ! uoclust_lacks=$("$python" "$uoclust_root/utils/lacking.py" "$uoclust_python_version" 2>/dev/null); then
    echo "$0: $python ${uoclust_lacks:-lacks what uoclust needs}; run $uoclust_root/install.sh, or set UOCLUST_PYTHON" >&2
    exit 1
  fi
  export UOCLUST_CHECKED=$python
fi
# shellcheck disable=SC2034
uoclust=("$python" "$uoclust_root/utils/main.py")
