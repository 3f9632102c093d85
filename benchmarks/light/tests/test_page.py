import flask


def test_a_page_is_rendered():
    app = flask.Flask("light")
    app.add_url_rule(
        "/<name>", "page", lambda name: flask.render_template_string("{{ n }}!", n=name)
    )
    assert app.test_client().get("/a&b").text == "a&amp;b!"
