import json
import os
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"  # noqa: E501
# The report allows no script of its own, so a page around it does the measuring.
FRAMES = """<body onload="measure()">{frames}<pre></pre><script>
function measure() {{
  document.querySelector("pre").textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(frame => {{
    const page = frame.contentDocument;
    return {{
      drawn: [...page.images].filter(image => image.naturalWidth > 0).length,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      answer: page.querySelector(".headline").getBoundingClientRect().bottom,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      deadLinks: [...page.links].filter(link => !page.querySelector(link.hash)).length,
    }};
  }}));
}}
</script>"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")


def chromium(folder, page, *flags):
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={folder / 'profile'}", *flags, page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def test_the_page_draws_offline_and_fits_a_laptop_and_a_phone(simulated, odd, page_of, tmp_path):
    views = [(page, width) for page in (page_of(simulated), page_of(odd)) for width in (1280, 400)]
    frames = "".join(
        f'<iframe width={width} height=700 src="{(page.folder / "report.html").as_uri()}"></iframe>'
        for page, width in views
    )
    (tmp_path / "frames.html").write_text(FRAMES.format(frames=frames))
    dom = chromium(tmp_path, tmp_path / "frames.html", "--allow-file-access-from-files", "--dump-dom")
    for (page, _), seen in zip(views, json.loads(re.search("<pre>(.*)</pre>", dom)[1]), strict=True):
        assert seen.pop("answer") < 700
        assert seen == {"drawn": len(page.figures), "overflow": 0, "requests": 0, "deadLinks": 0}


def test_the_page_prints(simulated, page_of, tmp_path):
    chromium(tmp_path, page_of(simulated).folder / "report.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 3 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 9
