// Sends a file by tus 1.0, and takes it up again after a dropped connection or a reload.
(() => {
  const BLOCK = 4 << 20; // of the checksum, as the server defines it
  const CHUNK = 64 << 20;
  const PASSING = [0, 408, 409, 423, 500, 502, 503, 504];
  const form = document.querySelector(".uploader");
  const [input, button, drop] = ["[type=file]", "button", ".drop"].map((own) => form.querySelector(own));
  const [sending, alertBox] = [".sending", "[role=alert]"].map((own) => form.querySelector(own));

  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: bytes < 1e8 ? 1 : 0 })} MB`;
  const span = (seconds) => (seconds < 120 ? `${Math.ceil(seconds)} s` : `${Math.round(seconds / 60)} min`);
  const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  const base64 = (text) => btoa(String.fromCharCode(...new TextEncoder().encode(text)));

  function show(words, share) {
    sending.querySelector("p").textContent = words;
    if (share !== undefined) sending.querySelector("progress").value = share;
  }

  function ask(method, url, headers = {}, body = null, onprogress = null) {
    return new Promise((resolve) => {
      const request = new XMLHttpRequest();
      request.open(method, url);
      request.responseType = "json";
      const usual = { "Tus-Resumable": "1.0.0", "X-CSRFToken": form.elements.csrfmiddlewaretoken.value };
      for (const [name, value] of Object.entries({ ...usual, ...headers })) request.setRequestHeader(name, value);
      let watch;
      request.onloadstart = request.upload.onprogress = (event) => {
        clearTimeout(watch);
        watch = setTimeout(() => request.abort(), 120_000);
        onprogress?.(event.loaded);
      };
      request.onloadend = () => (clearTimeout(watch), resolve(request));
      request.send(body);
    });
  }

  function answer({ status, response }) {
    if (status < 200 || status > 299) throw new Error(response?.detail ?? `The server answered ${status || "nothing"}. Try again.`);
    return response;
  }

  // Browsers hash only on https, and on this machine.
  async function checksum(file) {
    if (!crypto.subtle) return "";
    const digests = new Uint8Array(32 * Math.ceil(file.size / BLOCK));
    for (let at = 0; at < file.size; at += BLOCK) {
      show("Reading the file", at / file.size);
      const digest = await crypto.subtle.digest("SHA-256", await file.slice(at, at + BLOCK).arrayBuffer());
      digests.set(new Uint8Array(digest), (32 * at) / BLOCK);
    }
    return [...new Uint8Array(await crypto.subtle.digest("SHA-256", digests))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  }

  async function begin(file, key) {
    const earlier = localStorage.getItem(key) && (await ask("GET", localStorage.getItem(key)));
    if (earlier?.status === 200) return earlier.response;
    const { name, mean_only } = form.elements;
    const about = { filename: file.name, name: name?.value ?? "", mean_only: `${!!mean_only?.checked}`, checksum: await checksum(file) };
    const metadata = Object.entries(about).map(([field, value]) => `${field} ${base64(value)}`.trim());
    const create = () => ask("POST", form.dataset.target, { "Upload-Length": file.size, "Upload-Metadata": metadata.join(",") });
    let created;
    while ((created = await create()).status === 503) {
      show("The server is busy. Trying again.");
      await pause(2);
    }
    const upload = answer(created);
    localStorage.setItem(key, upload.url);
    return upload;
  }

  async function send(file) {
    const key = [form.dataset.target, file.name, file.size, file.lastModified].join("|");
    let upload = await begin(file, key);
    const [first, start] = [upload.received, performance.now()];
    const progress = (loaded) => {
      const done = upload.received + loaded;
      const speed = (1000 * (done - first)) / (performance.now() - start);
      const pace = speed > 0 ? `, ${megabytes(speed)}/s, ${span((file.size - done) / speed)} left` : "";
      show(`${megabytes(done)} of ${megabytes(file.size)}${pace}`, done / file.size);
    };
    for (let failures = 0; !upload.page; ) {
      const headers = { "Upload-Offset": upload.received, "Content-Type": "application/offset+octet-stream" };
      const sent = await ask("PATCH", upload.url, headers, file.slice(upload.received, upload.received + CHUNK), progress);
      failures = PASSING.includes(sent.status) ? failures + 1 : (answer(sent), 0);
      if (failures) {
        show("The connection dropped. Trying again.");
        await file.slice(0, 1).arrayBuffer(); // throws if it is the file that has gone
        await pause(Math.min(2 ** failures, 30) / 2);
      }
      const asked = await ask("GET", upload.url);
      if (!PASSING.includes(asked.status)) upload = answer(asked);
    }
    localStorage.removeItem(key);
    location.assign(upload.page);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    [button.disabled, sending.hidden, alertBox.hidden] = [true, false, true];
    send(input.files[0]).catch((error) => {
      [button.disabled, sending.hidden, alertBox.hidden] = [false, true, false];
      alertBox.textContent = error.message;
    });
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    drop.addEventListener(name, (event) => {
      event.preventDefault();
      drop.classList.toggle("over", name === "dragover");
      if (name === "drop") input.files = event.dataTransfer.files;
    });
  }
  button.disabled = false;
})();
