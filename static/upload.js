// Sends the upload form with a progress bar. Without this script the form posts as usual.
const form = document.querySelector("#upload");
const bar = form.querySelector("progress");
const alertBox = form.querySelector("[role=alert]");

function show(problem) {
  const sending = problem === undefined;
  form.querySelector("button").disabled = sending;
  bar.hidden = !sending;
  alertBox.hidden = sending;
  alertBox.textContent = problem ?? "";
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const request = new XMLHttpRequest();
  request.open("POST", form.dataset.target);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => (bar.value = loaded / total);
  request.onerror = () =>
    show("The upload was cut off: the connection dropped, or the file is too large. Try again.");
  request.onload = () => {
    if (request.status === 201) location.assign(request.response.url);
    else if (request.status === 401) show("You have been signed out. Sign in and try again.");
    else show(request.response?.detail ?? `The server answered ${request.status}. Try again.`);
  };
  show();
  request.send(new FormData(form));
});
