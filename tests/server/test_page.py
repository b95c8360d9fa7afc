from playwright.sync_api import expect

from tests.browser import MARKUP

expect.set_options(timeout=60_000)


def test_typing_shows_the_scores_and_the_words(server, visit):
    page, text = visit(server.url), "the garlic soup was good"
    page.get_by_label("Text").fill(text)
    expect(page.get_by_role("status")).to_have_text("food")
    score = server.ask("/predict", {"texts": [text]})[1]["predictions"][0]["score"]
    expect(page.get_by_role("button", pressed=True)).to_have_text(f"food{score:.1%}")
    expect(page.locator("#words .word")).to_have_text(text.split())
    soup, was = (page.locator("#words").get_by_text(word) for word in ("soup", "was"))
    expect(soup).to_have_class("word for")
    assert len({word.evaluate("word => getComputedStyle(word).backgroundColor") for word in (soup, was)}) == 2

    page.get_by_role("button", name="sport").click()
    expect(soup).to_have_class("word against")
    page.get_by_label("Text").fill("")
    expect(page.locator("#result")).to_be_hidden()


def test_a_text_may_get_several_labels(start, visit):
    server, text = start("multi-label"), "garlic soup and a tennis match"
    labels = server.ask("/predict", {"texts": [text]})[1]["predictions"][0]["labels"]
    assert len(labels) == 2
    page = visit(server.url)
    page.get_by_label("Text").fill(text)
    expect(page.get_by_role("status")).to_have_text(", ".join(labels))


def test_the_buttons_mark_a_relations_entities(start, visit):
    page = visit(start("relation").url)
    field = page.get_by_label("Text")
    field.fill("soup causes goal and bread meets team")
    expect(page.get_by_role("alert")).to_contain_text("Mark two separate entities")
    for entity, word in [("e1", "bread"), ("e1", "soup "), ("e2", "goal")]:
        place = field.input_value().index(word)
        field.evaluate("(field, span) => field.setSelectionRange(...span)", [place, place + len(word)])
        page.get_by_role("button", name=f"Mark as {entity}").click()
    expect(field).to_have_value("<e1>soup</e1> causes <e2>goal</e2> and bread meets team")
    expect(page.get_by_role("status")).to_have_text("Cause(e1,e2)")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_markup_shows_as_text(start, visit):
    page = visit(start("markup").url)
    page.get_by_label("Text").fill(f"garlic soup {MARKUP['text']}")
    expect(page.get_by_role("status")).to_have_text(MARKUP["food"])
    expect(page.locator("#scores .label")).to_have_text([MARKUP["food"], MARKUP["sport"]])
    expect(page.locator("#words .word")).to_have_text(["garlic", "soup", MARKUP["text"]])
