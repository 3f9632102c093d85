"""Using a page in the browser, and reading it."""

PHONE = {"width": 375, "height": 700}


def words(tab, selector):
    return [" ".join(text.split()) for text in tab.locator(selector).all_inner_texts()]


def search(tab, query):
    tab.fill("#search", query)
    settle(tab)


def settle(tab):
    tab.wait_for_selector("main[aria-busy=false]")


def outside(tab, selector, width):
    """Return the text of each element that does not lie within the first `width` pixels."""
    return tab.locator(selector).evaluate_all(
        """(all, width) => all.filter((one) => {
            const box = one.getBoundingClientRect();
            return box.left < 0 || box.right > width;
        }).map((one) => one.textContent)""",
        width,
    )


def colour(locator):
    return locator.first.evaluate("(one) => getComputedStyle(one).backgroundColor")
