"""Keeps the current version's install script, which later versions test their updates from."""

from harness import ROOT, build, files, system

if __name__ == "__main__":
    for name, content in build.extension_files().items():
        if name.count("--") == 1:
            files.replace(ROOT / "tests" / "released" / name, content, 0o644)
            system.say(f"Wrote tests/released/{name}")
