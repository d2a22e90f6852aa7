"""The product's version, which the build reads from here. Asking the installed metadata would slow each start."""

VERSION = "0.1.0"
