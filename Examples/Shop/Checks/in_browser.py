"""usage: in_browser.py SHOP [PICTURE]. Two headless Chromiums use the shop on a vault in a temporary home."""
import contextlib
import sys
import tempfile

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from replica import Replica, wait_for

NAME = "<b>Ada</b> & 안녕"


class Browser:
    def __init__(self, name, home, address):
        options = webdriver.ChromeOptions()
        # Chromium's own sandbox does not start as root.
        for flag in ("headless=new", "no-sandbox", "disable-dev-shm-usage", "disable-background-networking", "no-proxy-server",
                     "password-store=basic", "window-size=900,800", f"user-data-dir={home}/{len(name)}", f"user-agent={name}"):
            options.add_argument(f"--{flag}")
        service = Service("/usr/bin/chromedriver", env={"HOME": home, "TMPDIR": home, "PATH": "/usr/bin:/bin"})
        self.driver, self.address = webdriver.Chrome(service=service, options=options), address

    def open(self):
        self.driver.get(self.address)

    def texts(self, selector):
        return [element.text for element in self.driver.find_elements(By.CSS_SELECTOR, selector)]

    def shows(self, selector, text):
        def look():
            with contextlib.suppress(WebDriverException):  # The page may be loading.
                return self.texts(selector) == [text]

        wait_for(f"{selector} to say {text!r}", look)

    def widget_shows(self, text):
        self.driver.switch_to.frame(0)
        self.shows("#widget", text)
        self.driver.switch_to.default_content()

    def press(self, route):
        self.driver.execute_script("window.isOld = true")
        self.driver.find_element(By.CSS_SELECTOR, f"form[action='/{route}'] button").click()
        wait_for("the next page", lambda: self.driver.execute_script("return !window.isOld && document.readyState == 'complete'"))

    def sign_in(self):
        self.open()
        self.driver.find_element(By.NAME, "name").send_keys(NAME)
        self.press("sign-in")
        self.shows("h1", f"Hello, {NAME}")

    def is_signed_in(self):
        self.open()
        return self.texts("h1") != ["Boot shop"]

    def cookie(self):
        return self.driver.get_cookie("__Host-session")


def story(shop, variables, laptop, phone):
    laptop.open()
    laptop.press("boots")
    guest = laptop.cookie()
    laptop.sign_in()
    laptop.shows("#cart", "Boots in your cart: 1")
    cookie = laptop.cookie()
    assert cookie["value"] != guest["value"], "The sign-in kept the guest's id."
    assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax"), "The cookie is not safe."
    assert laptop.driver.execute_script("return document.cookie") == "", "A script can read the cookie."

    for route in ("sign-out-device", "sign-out-others"):
        phone.sign_in()
        laptop.open()
        assert sorted(laptop.texts(".device td:first-child")) == ["A <i>phone</i>", "Laptop"], "The devices are wrong."
        laptop.press(route)
        assert laptop.is_signed_in() and not phone.is_signed_in(), f"/{route} did not end just the phone's session."

    shop.stop()
    shop.start(variables)
    phone.sign_in()
    laptop.open()
    laptop.press("boots")
    laptop.widget_shows("Boots in your cart: 2")
    if len(sys.argv) > 2:
        laptop.driver.save_screenshot(sys.argv[2])

    phone.press("sign-out-everywhere")
    assert phone.cookie() is None, "The phone has kept its cookie."
    laptop.widget_shows("Signed out")
    assert not laptop.is_signed_in(), "The laptop is still signed in."


def main():
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        shop, variables = Replica([sys.argv[1]]), {"HOME": home}
        stack.callback(shop.kill)
        shop.start(variables)
        browsers = []
        for name in ("Laptop", "A <i>phone</i>"):
            browsers.append(Browser(name, home, f"http://localhost:{shop.port}/"))
            stack.callback(browsers[-1].driver.quit)
        story(shop, variables, *browsers)
    print("The shop works in Chromium.")


main()
