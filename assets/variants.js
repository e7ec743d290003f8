// The form of /variants. A short list goes into the address; a long one, or a file, is uploaded and named there.
(() => {
  const LONGEST_IN_ADDRESS = 1500;
  const show = (changes) => window.cislink.go(`?${new URLSearchParams(changes)}`);
  const say = (text) => (document.getElementById("variant-status").textContent = text);
  // What was chosen for one list must not stay on for the next.
  const fresh = { list: "", upload: "", chain: "", build: "", weights: "", trait: "", traits: "" };

  const upload = async (body, name, then) => {
    say(`Reading ${name}…`);
    try {
      const response = await fetch(`/variant-lists?${new URLSearchParams({ name })}`, { method: "POST", body });
      const answer = await response.text();
      say(response.ok ? "" : answer);
      if (response.ok) show(then(answer));
    } catch {
      say("The upload did not reach the server. Is it still running?");
    }
  };

  document.addEventListener("click", (event) => {
    const action = event.target.closest("[data-variants]")?.dataset.variants;
    if (action === "paste") {
      const text = document.getElementById("variant-text").value.trim();
      if (!text) say("Paste some variants first.");
      else if (text.length > LONGEST_IN_ADDRESS) upload(text, "pasted.txt", (key) => ({ ...fresh, upload: key }));
      else {
        say("");
        show({ ...fresh, list: text });
      }
    } else if (action) {
      const chooser = Object.assign(document.createElement("input"), { type: "file" });
      const then = (key) => (action === "chain" ? { chain: key } : { ...fresh, upload: key });
      chooser.onchange = () => upload(chooser.files[0], chooser.files[0].name, then);
      chooser.click();
    }
  });
})();
