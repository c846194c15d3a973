// Follows an entry through the queue, and shows its result when there is one.
const section = document.querySelector(".status");
const TITLES = { queued: "Queued", scoring: "Scoring" };

async function follow() {
  const response = await fetch(section.dataset.source).catch(() => null);
  if (response?.ok) {
    const { state, progress, waiting_ahead } = await response.json();
    if (!(state in TITLES)) return location.reload();
    if (section.dataset.state !== state) section.querySelector("h2").textContent = TITLES[state];
    section.dataset.state = state;
    section.querySelector("progress").value = progress;
    section.querySelector("#ahead").textContent = waiting_ahead;
  }
  setTimeout(follow, response?.ok ? 500 : 3000);
}

follow();
