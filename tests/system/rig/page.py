"""The page of `weft web` in Chromium, handled as a reader would: by its text and its colours."""
import shutil
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from .programs import wait_until

PIXELS_OF = """
    const canvas = document.getElementById('picture');
    const colour = getComputedStyle(canvas).getPropertyValue('--' + arguments[0]).trim();
    const wanted = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const {left, top} = canvas.getBoundingClientRect();
    const found = [];
    for (let i = 0; i < data.length; i += 4)
        if (data[i + 3] > 200 && wanted.every((value, j) => Math.abs(data[i + j] - value) < 6))
            found.push([left + i / 4 % canvas.width, top + Math.floor(i / 4 / canvas.width)]);
    return found;
"""

# The canvas has no text to read back, so what is written on it is noted as it is drawn.
NOTE_LABELS = """
    window.labels = new Set();
    const write = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        window.labels.add(text);
        write.call(this, text, ...rest);
    };
"""

# The colour of each visible text, and the background behind it.
TEXT_COLOURS = """
    const pairs = [];
    for (const element of document.querySelectorAll('body *')) {
        const text = [...element.childNodes].map(node => node.data || '').join('').trim();
        if (!text || !element.getClientRects().length) continue;
        let behind = element;
        while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)')
            behind = behind.parentElement;
        pairs.push([text, getComputedStyle(element).color,
                    getComputedStyle(behind).backgroundColor]);
    }
    return pairs;
"""


class Page:
    """One browser, for use in a `with` block. It can reach nothing but 127.0.0.1."""

    def __init__(self, traced: bool = False) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = str(shutil.which("chromium"))
        for flag in ("headless", "no-sandbox", "disable-gpu", "disable-quic", "no-first-run",
                     "disable-background-networking", "disable-dev-shm-usage", "no-proxy-server",
                     "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
            options.add_argument("--" + flag)
        options.set_capability("goog:loggingPrefs",
                               {"browser": "ALL", **({"performance": "ALL"} if traced else {})})
        if traced:
            options.add_experimental_option("perfLoggingPrefs", {
                "traceCategories": "devtools.timeline,disabled-by-default-devtools.timeline",
                "enableNetwork": False})
        self.driver = webdriver.Chrome(service=Service(str(shutil.which("chromedriver"))),
                                       options=options)
        self.send("Page.addScriptToEvaluateOnNewDocument", source=NOTE_LABELS)

    def __enter__(self) -> "Page":
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.quit()

    def send(self, command: str, **arguments: object) -> None:
        self.driver.execute_cdp_cmd(command, arguments)

    def run(self, script: str, *arguments: object) -> Any:
        return self.driver.execute_script(script, *arguments)

    def open(self, url: str, width: int = 1400, height: int = 900) -> None:
        self.driver.get("about:blank")
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=width < 600)
        self.scheme("light")
        self.driver.get(url)
        self.await_picture()

    def scheme(self, name: str) -> None:
        self.send("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": name}])

    def await_picture(self) -> None:
        wait_until(lambda: bool(self.texts("#picture[aria-busy=false]")), "the links")

    def find(self, selector: str) -> Any:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector: str) -> list[str]:
        return list(self.run("return [...document.querySelectorAll(arguments[0])]"
                             ".filter(each => each.getClientRects().length)"
                             ".map(each => each.innerText || each.textContent)", selector))

    def text(self, selector: str) -> str:
        return "\n".join(self.texts(selector))

    def shows(self, selector: str, text: str) -> None:
        try:
            wait_until(lambda: text in self.text(selector), f"{text!r} in {selector}")
        except TimeoutError as error:
            raise TimeoutError(f"{error}, which holds {self.text(selector)[:2000]!r}") from None

    def follow(self, selector: str, text: str) -> None:
        """Clicks the link that begins with this text."""
        self.shows(f"{selector} a", text)
        self.run("return [...document.querySelectorAll(arguments[0] + ' a')]"
                 ".find(each => each.innerText.startsWith(arguments[1]))", selector, text).click()

    def pixels(self, colour: str) -> list[list[float]]:
        """Where the picture has one of the style sheet's colours, from the top down."""
        return list(self.run(PIXELS_OF, colour))

    def draws(self, colour: str) -> list[list[float]]:
        return wait_until(lambda: found if len(found := self.pixels(colour)) > 20 else [],
                          f"{colour} in the picture")

    def writes(self, label: str) -> None:
        wait_until(lambda: bool(self.run("return labels.has(arguments[0])", label)),
                   f"{label!r} in the picture")

    def point_at(self, x: float, y: float) -> None:
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click_at(self, x: float, y: float) -> None:
        for step in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=step, x=x, y=y, button="left", clickCount=1)

    def touch(self, step: str, *points: tuple[float, float]) -> None:
        self.send("Input.dispatchTouchEvent", type=step,
                  touchPoints=[{"x": x, "y": y, "id": i} for i, (x, y) in enumerate(points)])

    def text_colours(self) -> list[list[str]]:
        return list(self.run(TEXT_COLOURS))

    def script_errors(self) -> list[str]:
        """Those since the last call. A request that fails is the page's to explain."""
        return [line["message"] for line in self.driver.get_log("browser")
                if line["level"] == "SEVERE" and line["source"] != "network"]
