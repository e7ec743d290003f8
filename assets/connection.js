// When the server does not answer, what is drawn no longer belongs to the address. So it is hidden, and the page says why.
(() => {
  const RETRY_MS = 2000;
  const GATEWAY_FAULTS = [502, 503, 504];
  const plainFetch = window.fetch.bind(window);
  const alert = Object.assign(document.createElement("p"), { id: "no-answer" });
  alert.setAttribute("role", "alert");

  const reloadWhenBack = async () => {
    const answer = await plainFetch("/assets/icon-cislink.svg", { cache: "no-store" }).catch(() => null);
    if (answer?.ok) location.reload();
    else setTimeout(reloadWhenBack, RETRY_MS);
  };

  const sayStopped = () => {
    if (alert.isConnected) return;
    alert.textContent = "The server is not answering. Start cislink again, and this page will come back by itself.";
    document.body.append(alert);
    setTimeout(reloadWhenBack, RETRY_MS);
  };

  window.fetch = async (address, options) => {
    if (!String(address).startsWith("/_dash-")) return plainFetch(address, options);
    try {
      const answer = await plainFetch(address, options);
      if (GATEWAY_FAULTS.includes(answer.status)) sayStopped();
      const section = JSON.parse(options?.body ?? "{}").outputs?.id?.section;
      document.getElementById(section)?.toggleAttribute("data-failed", answer.status === 500);
      return answer;
    } catch (error) {
      if (error.name !== "AbortError") sayStopped();
      throw error;
    }
  };
})();
