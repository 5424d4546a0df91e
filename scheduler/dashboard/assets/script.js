// The pages work without this script. It adds their refresh and the editor's live preview.
"use strict";

function keepFresh(toggle) {
  const main = document.querySelector("main");
  let on = sessionStorage.getItem("live") !== "off";
  const show = (text) => { toggle.textContent = toggle.dataset.state = text; };

  // A refresh must not take away what someone is typing, reading or pointing the keyboard at.
  const inUse = () =>
    main.contains(document.activeElement) ||
    !getSelection().isCollapsed ||
    main.querySelector(":popover-open") ||
    [...main.querySelectorAll(".filters input")].some((input) => input.value !== input.defaultValue) ||
    [...main.querySelectorAll("pre")].some((pre) => pre.scrollTop > 0);

  async function refresh() {
    if (inUse()) return show("Held");
    const response = await fetch(location.href, { signal: AbortSignal.timeout(35000) });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!on || inUse()) return;
    main.replaceChildren(...page.querySelector("main").childNodes);
    show("Live");
  }

  async function tick() {
    if (on && !document.hidden) await refresh().catch(() => show("Stale"));
    setTimeout(tick, 5000);
  }

  toggle.addEventListener("click", () => {
    on = !on;
    sessionStorage.setItem("live", on ? "on" : "off");
    show(on ? "Live" : "Frozen");
  });
  show(on ? "Live" : "Frozen");
  toggle.hidden = false;
  setTimeout(tick, 5000);
}

function previewAsTyped(form) {
  const description = document.getElementById("description");
  const slots = document.getElementById("slots");
  let timer, pending;

  // The server renders the preview, so it reads the same as on every other page.
  async function preview() {
    pending?.abort();
    const { signal } = (pending = new AbortController());
    const query = new URLSearchParams([...form.querySelectorAll("[data-timing]")].map((input) => [input.name, input.value]));
    if (form.dataset.trigger) query.set("trigger", form.dataset.trigger);
    try {
      const response = await fetch("preview?" + query, { signal });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const { textContent, className } = page.getElementById("description");
      Object.assign(description, { textContent, className });
      slots.replaceChildren(...page.getElementById("slots").childNodes);
    } catch {
      if (signal.aborted) return;
      Object.assign(description, { textContent: "The preview could not be loaded.", className: "bad" });
      slots.replaceChildren();
    }
  }

  form.addEventListener("input", (event) => {
    if (!event.target.matches("[data-timing]")) return;
    clearTimeout(timer);
    timer = setTimeout(preview, 150);
  });
  const examples = form.querySelector(".examples");
  examples.hidden = false;
  examples.addEventListener("click", (event) => {
    if (!event.target.value) return;
    form.elements.schedule.value = event.target.value;
    preview();
  });
  document.getElementById("zones").append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
}

const live = document.getElementById("live");
if (live) keepFresh(live);
const editor = document.getElementById("editor");
if (editor) previewAsTyped(editor);

// A reload should not repeat the notice of an action.
const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
