"""Retakes the README's picture from a dashboard that is being served: screenshot.py URL"""

import io
import re
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect, sync_playwright

PICTURE = Path(__file__).parents[1] / "docs/dashboard.png"
WIDTH, HEIGHT = 1100, 760
MOVE = 18

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
    )
    page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, reduced_motion="reduce")
    page.goto(sys.argv[1])
    page.wait_for_selector(".rating .line")
    overview = page.locator(".overview").first.bounding_box()
    top = page.screenshot(
        clip={"x": 0, "y": 0, "width": WIDTH, "height": overview["y"] + overview["height"] + 2}
    )

    page.get_by_role("link", name="Review").click()
    page.locator(".moves button").nth(MOVE - 1).click()
    # The chart is whole once it has a point for every position.
    points = rf"^(\S+ ){{{page.locator('.moves button').count()}}}\S+$"
    expect(page.locator(".line")).to_have_attribute("points", re.compile(points), timeout=120_000)
    bottom = page.locator("main").screenshot()

parts = [Image.open(io.BytesIO(shot)) for shot in (top, bottom)]
picture = Image.new("RGB", (WIDTH, sum(part.height for part in parts)))
picture.paste(parts[0])
picture.paste(parts[1], (0, parts[0].height))
picture.save(PICTURE, optimize=True)
