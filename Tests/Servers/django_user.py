"""Signs in at django-oauth-toolkit in Chromium, agrees, and prints the text of the page that it ends on.

usage: django_user.py ADDRESS [USER_CODE]
"""
import os
import sys

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

# Chromium leaves a temporary folder behind, and the test removes this home.
os.environ["TMPDIR"] = os.environ["HOME"]
options = webdriver.ChromeOptions()
for flag in ["--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--no-proxy-server"]:
    options.add_argument(flag)
# The server's pages name style sheets elsewhere.
options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
    browser.implicitly_wait(60)
    browser.get(sys.argv[1])
    browser.find_element(By.NAME, "username").send_keys("ada")
    browser.find_element(By.NAME, "password").send_keys("password\n")
    if len(sys.argv) > 2:
        browser.find_element(By.NAME, "user_code").send_keys(sys.argv[2] + "\n")
    browser.find_element(By.CSS_SELECTOR, "[name=allow], [value=accept]").click()
    print(browser.find_element(By.XPATH, "//body[not(.//form)]").text)
