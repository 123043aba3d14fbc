"""What a visitor does in the console. The `visit` fixture opens the page."""

PHONE = {"width": 360, "height": 740}


def log_in(page, key):
    page.get_by_label("API key").fill(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()
