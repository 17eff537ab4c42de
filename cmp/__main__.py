"""The entry point of `cmp` and `crd-steward`."""

import gc
import os
import sys


def main() -> None:
    # Start-up makes many objects and no garbage, and parsed manifests hold no cycles.
    gc.set_threshold(100_000, 50, 100)
    from cmp.cli.commands import exec_posix_cmp_if_meant

    exec_posix_cmp_if_meant(sys.argv)
    if sys.getfilesystemencoding() != "utf-8":
        # Git and Argo CD spell names in UTF-8 whatever the locale, and Python can be told so only as it starts.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])

    from cmp.cli.main import run

    status = run(sys.argv[1:])
    gc.freeze()  # spares a last collection over objects that are about to go anyway
    sys.exit(status)


if __name__ == "__main__":
    main()
