# shellcheck shell=bash disable=SC2034
# As in .python-version, which a copy of the checkout's visible files would lack.
uoclust_python_version=3.14
