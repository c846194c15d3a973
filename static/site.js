// Small comforts. Every page but the upload's works without them.

document.addEventListener("submit", (event) => {
  const { ask } = event.target.dataset;
  if (ask && !confirm(ask)) event.preventDefault();
});
document.addEventListener("change", ({ target }) => {
  if (target.form?.hasAttribute("data-eager")) target.form.submit();
});

for (const text of navigator.clipboard ? document.querySelectorAll(".copy") : []) {
  const button = Object.assign(document.createElement("button"), { className: "plain copier", textContent: "Copy" });
  button.onclick = () => navigator.clipboard.writeText(text.textContent).then(() => (button.textContent = "Copied"));
  text.after(button);
}

// While something on the page is busy, its live parts follow the server's.
const known = new Map([...document.querySelectorAll("[data-live]")].map((part) => [part.id, gist(part)]));

function gist(part) {
  return part.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");
}

async function follow(waited = 0) {
  const busy = document.querySelector("[data-busy]")?.dataset.busy;
  if (busy === undefined) return;
  const pause = busy === "slowly" ? 3000 : Math.min(300 + waited / 20, 5000);
  await new Promise((resolve) => setTimeout(resolve, pause));
  const text = document.hidden ? null : await fetch(location.href).then((own) => own.ok && own.text()).catch(() => null);
  if (text) {
    const fresh = new DOMParser().parseFromString(text, "text/html");
    if (busy === "reload" && !fresh.querySelector("[data-busy]")) return location.reload();
    for (const part of fresh.querySelectorAll("[data-live]")) {
      if (known.get(part.id) === gist(part)) continue;
      known.set(part.id, gist(part));
      document.getElementById(part.id)?.replaceWith(part);
    }
  }
  follow(waited + pause);
}
follow();
