import re

from axe_playwright_python.sync_playwright import Axe


def password_in(output):
    return re.search(r"Password: +(\S+)", output)[1]


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).first.click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def sign_in(page, start, name, password):
    page.goto(start)
    follow(page, "Sign in")
    page.locator("[name=login]").fill(name)
    page.get_by_label("Password").fill(password)
    press(page, "Sign In")


def upload(page, board, path, model):
    page.goto(board)
    follow(page, "Upload a prediction")
    page.get_by_label("Prediction").set_input_files(path)
    page.get_by_label("Model name").fill(model)
    press(page, "Upload and score")


def reaches(page, state):
    page.locator(f"[data-state={state}]").wait_for(timeout=120_000)
    return page.locator("main").inner_text()


def teams_on(page, board):
    page.goto(board)
    return page.locator(".board tbody .team a").all_inner_texts()


def serious_findings(page):
    page.wait_for_load_state()
    violations = Axe().run(page).response["violations"]
    return [
        (page.url, own["id"], own["nodes"][0]["html"][:150])
        for own in violations
        if own["impact"] in ("serious", "critical")
    ]
