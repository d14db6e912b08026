import json
import os
import re
import shutil
import subprocess
import threading

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"  # noqa: E501
PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "security.fileuri.strict_origin_policy": False,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
# The report allows no script of its own, so a page around it does the measuring.
SCRIPT = """<pre></pre><script>
const lost = async page => {
  let count = 0;
  for (const link of page.querySelectorAll("nav a")) {
    const arrived = new Promise(resolve => page.defaultView.onhashchange = resolve);
    link.click();
    await arrived;
    const top = page.querySelector(link.hash).getBoundingClientRect().top;
    count += top < -2 || top > 600;
  }
  return count;
};
const lines = word => {
  const range = word.ownerDocument.createRange();
  range.selectNode(word);
  return range.getClientRects().length;
};
onload = async () => {
  const seen = JSON.stringify(await Promise.all([...document.querySelectorAll("iframe")].map(async frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect(), width = page.documentElement.clientWidth;
    const texts = all("th, td").flatMap(cell => [...cell.childNodes]);
    return {
      answer: Math.max(...all(".answer").map(element => box(element).bottom)),
      pixelsAnInch: Math.min(...all("img").map(image => 96 * box(image).width / image.naturalWidth)),
      drawn: all("img").filter(image => image.naturalWidth > 0).length,
      overflow: page.documentElement.scrollWidth - width,
      cutCaptions: all("figcaption").filter(caption => box(caption).right > width).length,
      brokenWords: texts.filter(text => /^[A-Za-z]+$/.test(text.nodeValue || "") && lines(text) > 1).length,
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
      saves: all("a[download]").filter(link => link.protocol == "data:" && box(link).width > 0).length,
      lostLinks: await lost(page),
    };
  })));
  document.querySelector("pre").textContent = seen;
  window.dump?.(`<pre>${seen}</pre>\\n`);
};
</script>"""


def chromium(folder, page, *flags):
    if CHROMIUM is None:
        pytest.skip("needs Chromium on PATH")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags = flags or ("--allow-file-access-from-files", "--dump-dom", "--virtual-time-budget=5000")
    command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={folder / 'profile'}", *flags, page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def firefox(folder, page):
    if FIREFOX is None:
        pytest.skip("needs Firefox on PATH")
    settings = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (folder / "user.js").write_text("".join(settings))
    command, home = [FIREFOX, "--headless", "--no-remote", "--profile", folder, page.as_uri()], {"HOME": str(folder)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | home) as process:
        deadline = threading.Timer(120, process.kill)
        deadline.start()
        output = next((line for line in process.stdout if "<pre>" in line), "")
        deadline.cancel()
        process.terminate()
    return output


@pytest.mark.parametrize("browser", [chromium, firefox])
def test_the_page_fits_a_laptop_and_a_phone_and_its_links_work(browser, page, odd_page, tmp_path):
    views = [(own, width) for own in (page, odd_page) for width in (1280, 390)]
    frames = (
        f'<iframe width={w} height=800 src="{(own.folder / "report.html").as_uri()}"></iframe>' for own, w in views
    )
    (tmp_path / "frames.html").write_text("".join(frames) + SCRIPT)
    output = browser(tmp_path, tmp_path / "frames.html")
    for (own, _), seen in zip(views, json.loads(re.search("<pre>(.*?)</pre>", output)[1]), strict=True):
        assert seen.pop("answer") < 800
        assert seen.pop("pixelsAnInch") > 90  # so text of 8 points has at least 10 pixels
        assert (seen.pop("drawn"), seen.pop("saves")) == (len(own.figures), len(own.saved))
        assert seen == dict.fromkeys(seen, 0)


def test_the_page_prints(page, tmp_path):
    chromium(tmp_path, page.folder / "report.html", f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert 3 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 16
