import os
import shlex
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait


def chromium(downloads):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("chromium and chromedriver are not on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "--headless --disable-gpu --disable-quic --disable-background-networking --disable-component-update"
    for flag in [*flags.split(), *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


def firefox(downloads):
    if not (shutil.which("firefox") and shutil.which("geckodriver")):
        pytest.skip("firefox and geckodriver are not on PATH")
    options, program = webdriver.FirefoxOptions(), shutil.which("firefox")
    # conda-forge's `firefox` is a script, which geckodriver refuses.
    options.binary_location = shutil.which(f"{os.path.dirname(program)}/FirefoxApp/firefox") or program
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(request, downloads):
    """Chromium, unless a test asks for another by name."""
    with {"chromium": chromium, "firefox": firefox}[getattr(request, "param", "chromium")](downloads) as driver:
        driver.set_window_size(1300, 1200)
        yield driver


class Page:
    def __init__(self, browser, downloads, uoclust):
        self.browser, self.run, self._downloads, self._uoclust = browser, browser.execute_script, downloads, uoclust

    def open(self, out, *options):
        self._uoclust("report", out, *options)
        self.browser.get((out / "report.html").as_uri())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def text(self, selector):
        return self.all(selector)[0].get_attribute("textContent")

    def click(self, selector, index=0):
        element = self.all(selector)[index]
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def wait(self, condition):
        WebDriverWait(self.browser, 10, 0.05).until(lambda _: condition())

    def downloaded(self, selector, name):
        (path := self._downloads / name).unlink(missing_ok=True)
        self.click(selector)
        self.wait(lambda: path.exists() and path.stat().st_size)
        return path

    def apply(self):
        """Save the corrections, run the command that the page shows, and reload."""
        applying, reporting = (shlex.split(line)[1:] for line in self.text("#command").split(" &&\n")[-2:])
        self._uoclust(*applying[:-1], self.downloaded("#save", applying[-1].removeprefix("~/Downloads/")))
        self._uoclust(*reporting)
        self.browser.refresh()


@pytest.fixture
def page(browser, downloads, uoclust):
    yield Page(browser, downloads, uoclust)
    browser.execute_script("localStorage.clear()")
    if browser.name == "chrome":
        assert browser.get_log("browser") == []
