"""The page and the tables of a large batch, from made-up rows. It needs Chromium."""

import shutil
import sys
import time

from timing import ROOT, SCRATCH

SAMPLES = 5000
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def timed():
    from playwright.sync_api import sync_playwright

    from mechfit.reporting import batch_page

    sys.path.append(str(ROOT / "tests"))
    from screening import made_up_screen

    batch_page.files(made_up_screen(3))  # which loads the libraries
    batch = made_up_screen(SAMPLES)
    start = time.process_time()
    files = batch_page.files(batch)
    seconds = time.process_time() - start
    size = sum(map(len, files.values()))
    print(f"\nWriting: {1000 * seconds / SAMPLES:.2f} ms and {size / SAMPLES / 1000:.1f} kB a sample")
    SCRATCH.mkdir(parents=True, exist_ok=True)
    file = SCRATCH / "index.html"
    file.write_bytes(files["index.html"])

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy():
            page.evaluate(PAINTED)
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        before = 0
        for title, action in {
            "Opening": lambda: page.goto(file.as_uri()),
            "Sorting": lambda: page.click("#fits th:last-child button"),
            "Searching": lambda: page.fill("#search", "compound 1"),
            "Colouring the plates": lambda: page.select_option("#colouring", "call"),
        }.items():
            action()
            now = busy()
            print(f"{title}: {now - before:.2f} s", flush=True)
            before = now
