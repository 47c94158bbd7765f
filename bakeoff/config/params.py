"""The first import of release 0.1.0's stage scripts, which would otherwise end in a traceback."""

raise SystemExit(
    "error: this project's stages/ are from an earlier bakeoff. Run `bakeoff upgrade`."
)
