"""The version of both `lstmix` and `lstmix-runtime`. Their builds read it from here."""

VERSION = "0.3.0"
