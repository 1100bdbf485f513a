"""Makes docs/page.png: the page of a review, for two builds of the kernels in make_picture.cu."""

import subprocess
import sys
import tempfile
from pathlib import Path

from scripts import toolchains
from scripts.browser import set_screen, start_browser

SOURCE = Path(__file__).absolute().with_suffix(".cu")
PICTURE = SOURCE.parent.parent / "docs/page.png"
LARGEST = 200_000


def main() -> None:
    with tempfile.TemporaryDirectory() as name, start_browser() as browser:
        folder = Path(name)
        for side, flags in (("main", []), ("branch", ["-DNEW"])):
            (folder / side).mkdir()
            targets = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (80, 90)]
            output = folder / side / "kernels.fatbin"
            toolchains.run("nvcc", "-fatbin", *targets, *flags, SOURCE, "-o", output)
        # The review fails, as it is meant to.
        review = [sys.executable, "-m", "equiv", "review", "main", "branch", "--html", "page.html"]
        subprocess.run(review, cwd=folder, env=toolchains.environment(), check=False)
        set_screen(browser, 1160, 790)
        browser.get((folder / "page.html").as_uri())
        if browser.title.partition(":")[0] != "equiv did not pass":
            sys.exit("equiv review wrote no page that shows a loss")
        picture = browser.get_screenshot_as_png()
    if len(picture) > LARGEST:
        sys.exit(f"the picture has {len(picture)} bytes, and may have {LARGEST}")
    PICTURE.write_bytes(picture)


if __name__ == "__main__":
    main()
