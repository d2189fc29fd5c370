"""The main flows, in real Chromium."""

import re
import shutil
from pathlib import Path

import pytest

import sonar_perception as sp
from sonar_perception.boxes import pairwise_iou

from helpers import csv_rows

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

PATIENCE_MS = 90_000  # Only a failing test waits this long.
OFFLINE_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not program:
        pytest.skip("chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=OFFLINE_FLAGS)


@pytest.fixture
def visit(browser, serve):
    """Opens a tab. No tab may throw, break the content policy or ask another address."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 650}), []
    context.set_default_timeout(PATIENCE_MS)

    def open_tab(client, fragment=""):
        def check_address(request):
            if not request.url.startswith(client.address):
                faults.append(request.url)

        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("request", check_address)
        page.goto(client.address + fragment)
        settle(page)
        return page

    yield open_tab
    context.close()
    assert not faults


def settle(page):
    """Wait until every key so far has had its effect."""
    expect(page.locator("#items li").first).to_be_attached()
    page.evaluate("""async () => {
        await (await import("./sync.js")).inTurn(() => {});
        await (await import("./navigation.js")).settled();
    }""")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def on_screen(page, x, y):
    return page.evaluate(
        """async (point) => {
            const { view } = await import("./viewer.js");
            const { left, top } = view.element.getBoundingClientRect();
            const [x, y] = view.toScreen(...point);
            return [left + x, top + y];
        }""",
        [x, y],
    )


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=2)
    page.mouse.up()


def name_it(page, name):
    expect(page.locator("#namer")).to_be_focused()
    page.keyboard.insert_text(name)
    press(page, "Enter")


def boxes_of(client, number):
    return [(label["box"], label["name"]) for label in client.labels(number)]


def test_draw_edit_undo_and_reload(serve, visit, lesson_bag):
    client, name = serve(lesson_bag), "<img src=x onerror=alert(1)>"
    page = visit(client)
    expect(page.locator("#guide")).to_contain_text("Start here")
    drag(page, (150, 100), (200, 140))
    name_it(page, name)
    assert boxes_of(client, 0) == [([150, 100, 50, 40], name)]
    expect(page.locator(".box.person text")).to_have_text(name)
    expect(page.locator("#names button").first).to_contain_text(name)

    for start, end, box in (
        ((170, 120), (180, 100), [160, 80, 50, 40]),
        ((210, 120), (230, 130), [160, 80, 70, 50]),
    ):
        drag(page, start, end)
        settle(page)
        assert boxes_of(client, 0) == [(box, name)]
    press(page, "Shift+ArrowRight", "Alt+ArrowDown")
    [([x, y, width, height], _)] = boxes_of(client, 0)
    assert (x > 160, y, width, height > 50) == (True, 80, 70, True)
    page.keyboard.press("r")
    name_it(page, "tire")
    press(page, "Delete", "ArrowRight", "ArrowRight")
    assert boxes_of(client, 0) == []
    expect(page.locator("#number")).to_have_value("3")

    press(page, "Control+z", "Control+z", "Control+y")
    expect(page.locator("#number")).to_have_value("1")
    expect(page.locator("#saved")).to_have_text("Saved")
    press(page, "End", "b")
    page.reload()
    expect(page.locator("#number")).to_have_value("10")
    expect(page.locator(".box.person text")).to_have_text("tire")
    assert boxes_of(client, 0) == [([x, y, width, height], "tire")]


def test_the_next_box_is_not_ignored_like_the_last(serve, visit, lesson_bag):
    page = visit(client := serve(lesson_bag))
    drag(page, (150, 100), (200, 140))
    name_it(page, "tire")
    page.keyboard.press("r")
    name_it(page, "ignore")
    press(page, "b")
    assert [name for _, name in boxes_of(client, 0)] == ["ignore", "tire"]


def test_look_around(serve, visit, dive_bag, dive):
    page = visit(serve(dive_bag))
    page.keyboard.press("Space")
    expect(page.locator("#number")).to_have_value("20")
    timeline = page.locator("#timeline").bounding_box()
    page.mouse.click(timeline["x"] + 0.27 * timeline["width"], timeline["y"] + 10)
    expect(page.locator("#number")).to_have_value("6")
    expect(page.locator("#when")).to_have_text("0:00.50")

    geometry, before = dive[5][0].geometry, on_screen(page, 0, 0)
    press(page, "+", "]")
    assert on_screen(page, 0, 0) != before
    expect(page.locator("#picture")).not_to_have_css("filter", "none")
    page.mouse.move(*on_screen(page, *geometry.pixel_at(3.0, 0.75)))
    expect(page.locator("#readout")).to_contain_text(
        re.compile(r"^3\.(09|10) m · 1(3\.9|4\.[01])° port")
    )
    bar = page.locator("#scale .ruler")
    length = float(bar.text_content().removesuffix(" m"))
    drawn = bar.locator("path").evaluate("path => path.getBBox().width")
    ends = (on_screen(page, x, 0)[0] for x in (length / geometry.metres_per_pixel, 0))
    assert drawn == pytest.approx(next(ends) - next(ends), abs=0.1)


def test_teach_accept_reject_and_save(serve, visit, lesson_bag, truth):
    client = serve(lesson_bag)
    page = visit(client, "#1/9")
    for number in range(7):
        client.draw(number, truth[number])
    check = client.wait_until_idle()["model"]["check"]
    for count in ("found", "missed", "false"):
        expect(page.locator(f"#{count}")).to_have_text(str(check[count]))
    best, *_ = client("frames/1/8/proposals")
    expect(page.locator("#items .selected")).to_have_attribute("data-id", best["id"])
    expect(page.locator("#items .selected")).to_contain_text(best["name"])

    x, y, width, height = best["box"]
    drag(page, (x, y), (x + width, y + height))  # From a proposal's corner, a drag still draws.
    settle(page)
    assert [(one["box"], one["origin"]) for one in client.labels(8)] == [(best["box"], "drawn")]
    press(page, "Delete")
    client.wait_until_idle()
    best, *_ = client("frames/1/8/proposals")
    page.locator(f'#items [data-id="{best["id"]}"]').click()
    press(page, "a")
    assert [(one["box"], one["origin"]) for one in client.labels(8)] == [(best["box"], "accepted")]
    press(page, "x")
    assert [name for _, name in boxes_of(client, 8)][1:] == ["background"]
    press(page, "e")
    expect(page.locator(".toast.error")).to_contain_text("This frame has boxes")
    press(page, "Enter")
    assert client("frames/1/8")["complete"]
    assert page.locator("#number").input_value() in ("8", "10")

    page.click("#save-model")
    expect(page.locator("#written-line")).to_contain_text("ros2 launch sonar_perception")
    saved = sp.load_model(client.bench.project.folder / "models/model-1.sonar")
    assert {name for boxes in truth[:7] for _, name in boxes} <= set(saved.labels)


def test_carry_a_box_and_label_more_like_it(serve, visit, dive_bag, dive):
    client = serve(dive_bag)
    page = visit(client, "#1/11")
    (x, y, width, height), name = min(dive[10][1], key=lambda true: abs(true.box.y - 120))
    drag(page, (x - 1, y - 1), (x + width, y + height))
    name_it(page, name)
    press(page, "t")
    for number in (6, 14):
        [carried] = client.labels(number)
        assert carried["origin"] == "carried"
        assert pairwise_iou(carried["box"], [box for box, _ in dive[number][1]]).max() > 0.5
    assert client("status")["names"] == [{"name": name, "count": 1}]
    press(page, "Shift+A")
    [accepted] = client.wait_until_idle()["names"]
    assert accepted["count"] >= 9

    press(page, "f")
    page.locator("#matches .mark").first.click()
    page.fill("#similar-name", "other")
    where = page.locator("#matches .jump").first.text_content()
    page.locator("#matches .jump").first.click()
    expect(page.locator("#number")).to_have_value(where.removeprefix("frame "))
    page.click("#similar-label")
    expect(page.locator(".box.person text", has_text="other")).to_have_count(1)


def test_a_second_tab_follows_and_a_lost_edit_is_never_shown_as_saved(serve, visit, lesson_bag):
    client = serve(lesson_bag)
    one, other = visit(client), visit(client)
    press(one, "e")
    expect(other.locator("#frame-badge")).to_have_text("Empty")
    one.route("**/api/edit", lambda request: request.abort())
    press(one, "e")
    expect(one.locator("#saved")).to_have_text("Last edit not saved")
    expect(one.locator("#frame-badge")).to_be_visible()
    one.click("#tab-contacts")
    expect(one.locator("#map-notice")).to_contain_text("--poses")


def test_export_and_import(serve, visit, lesson_bag, truth):
    client = serve(lesson_bag)
    client.draw(0, truth[0])
    drawn, page = sorted(boxes_of(client, 0)), visit(client)
    page.click("#open-export")
    page.click("[data-format=coco]")
    expect(page.locator("#written")).to_be_visible()
    [exported] = Path(page.locator("#written-line").text_content()).rglob("*.json")
    page.keyboard.press("Escape")
    press(page, "Control+z")
    expect(page.locator(".box.person")).to_have_count(0)
    page.click("#open-import")
    page.set_input_files("#import-files", exported)
    expect(page.locator(".box.person")).to_have_count(len(drawn))
    assert sorted(boxes_of(client, 0)) == drawn


def test_check_contacts_on_the_map(serve, visit, short_survey):
    bag, model, _ = short_survey
    client = serve(bag, model=model)
    page = visit(client)
    page.click("#tab-contacts")
    rows, markers = page.locator("#contact-list li"), page.locator(".marker circle")
    expect(rows.nth(3)).to_be_visible()
    count = rows.count()
    expect(markers).to_have_count(count)
    press(page, "a", "x", "r")
    page.keyboard.insert_text("anchor")
    press(page, "Enter")
    markers.nth(3).click(modifiers=["Shift"], force=True)
    press(page, "m")
    expect(page.locator("#contact-list .status").nth(1)).to_have_text("rejected")
    expect(rows).to_have_count(count - 1)

    page.click("#contact-export")
    expect(page.locator("#written")).to_be_visible()
    listed = csv_rows(Path(page.locator("#written-line").text_content()).read_text())
    assert (len(listed), listed[1]["label"]) == (count - 2, "anchor")
    press(page, "Escape", "g")
    expect(page.locator(".box.person text", has_text="anchor")).to_be_visible()
