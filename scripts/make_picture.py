"""Remake the README's picture: the top of the demo tale's page, as Chromium shows it."""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import pgm_narr as pn

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "tale.png"

program = shutil.which("chromium") or sys.exit("chromium is not on PATH")
html = pn.plot.page(pn.propp.Tagger.pretrained().annotate(pn.datasets.demo_tale()))
with sync_playwright() as driver:
    browser = driver.chromium.launch(executable_path=program)
    tab = browser.new_page(viewport={"width": 1100, "height": 800}, device_scale_factor=1.5)
    tab.set_content(html)
    # Cut the text at a whole line, level with the end of the timeline.
    tab.evaluate("""() => {
      const text = document.querySelector(".text");
      const lowest = document.querySelector("aside").getBoundingClientRect().bottom;
      const line = parseFloat(getComputedStyle(text).lineHeight), top = text.getBoundingClientRect().top;
      Object.assign(text.style, {height: `${Math.ceil((lowest - top) / line) * line}px`, overflow: "hidden"});
      document.querySelectorAll("table, footer").forEach(part => part.remove());
    }""")
    shot = tab.locator("main").screenshot()
PICTURE.parent.mkdir(exist_ok=True)
Image.open(io.BytesIO(shot)).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(PICTURE, optimize=True)
