import re


def password_in(output):
    return re.search(r"Password: +(\S+)", output)[1]


def sign_in(page, board, name, password):
    page.goto(board)
    page.get_by_role("link", name="Sign in").click()
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def upload(page, board, path, model):
    page.goto(board)
    page.get_by_role("link", name="Upload a prediction").click()
    page.get_by_label("Prediction").set_input_files(path)
    page.get_by_label("Model name").fill(model)
    page.get_by_role("button", name="Upload and score").click()


def reaches(page, state):
    page.locator(f"[data-state={state}]").wait_for(timeout=120_000)
    return page.locator("main").inner_text()
