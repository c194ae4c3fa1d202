// Filters, sorts and pages the report's cases. Their HTML comes ready from Python; see report_page.py.
(() => {
  const byId = (id) => document.getElementById(id);
  const index = JSON.parse(byId("index").textContent);
  const [form, rows, pager, count] = ["filters", "rows", "pager", "count"].map(byId);
  const [previous, next] = pager.querySelectorAll("button");
  const total = index.ids.length;

  // ---- The cases' HTML and text, by their place in the listing

  const START = /(?=<details class="ev-case">)/;
  const TAGS_AND_LABELS = /<(?:h3>[^<]*|\w+ class="[^"]*ev-label"[^<]*|[^>]*>)/g;
  const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&#34;": '"', "&#39;": "'", "&nbsp;": "\u00a0" };
  const first = Array.from(rows.children, (each) => each.outerHTML);
  const holders = document.getElementsByClassName("ev-batch");
  const loaded = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  const batchCount = Math.ceil(Math.max(0, total - index.page) / index.batch);

  async function readBatch(number) {
    if (holders.length <= number + 1) await loaded; // the last one may be half parsed
    const holder = holders[number];
    if (holder.tagName === "NOSCRIPT") return holder.textContent.split(START);
    const binary = atob(holder.textContent);
    const bytes = new Uint8Array(binary.length);
    for (let n = 0; n < bytes.length; n++) bytes[n] = binary.charCodeAt(n);
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    return (await new Response(stream).text()).split(START);
  }

  const batches = new Map();
  function batch(number) {
    if (!batches.has(number)) {
      if (batches.size >= 200) batches.delete(batches.keys().next().value);
      batches.set(number, readBatch(number));
    }
    return batches.get(number);
  }

  async function htmlOf(place) {
    const later = place - index.page;
    return later < 0 ? first[place] : (await batch(Math.floor(later / index.batch)))[later % index.batch];
  }

  const textOf = (html) =>
    html.replace(TAGS_AND_LABELS, "").replace(/&[#\w]+;/g, (entity) => ENTITIES[entity]).toLowerCase();

  async function readTexts() {
    const found = first.map(textOf);
    for (let number = 0; number < batchCount; number++) {
      // Unpacking waits by itself; a plain batch must be made to, so that clicks are served meanwhile.
      if (holders[number]?.tagName === "NOSCRIPT") await new Promise((resolve) => setTimeout(resolve));
      found.push(...(await batch(number)).map(textOf));
    }
    return found;
  }

  let texts;
  const allTexts = () => (texts ??= readTexts());

  // ---- Choosing and showing cases

  const value = (name) => form.elements[name]?.value ?? "";
  const sorts = {
    id: new Intl.Collator(undefined, { numeric: true }).compare,
    best: ["better", "same", "scored", "unpaired", "unscored", "worse"].map((state) => index.states.indexOf(state)),
  };

  async function matching() {
    const { order, states } = index.rankings[Number(value("metric"))];
    const state = index.states.indexOf(value("state"));
    const category = value("category");
    const finding = value("finding") && new Set(index.findings[value("finding")]);
    const wanted = value("text").trim().toLowerCase();
    if (wanted) count.textContent = count.dataset.busy;
    const searched = wanted && (await allTexts());
    const ranks = [...order.keys()].filter(
      (rank) =>
        (state < 0 || Number(states[rank]) === state) &&
        (!category || index.categories[order[rank]] === Number(category)) &&
        (!finding || finding.has(order[rank])) &&
        (!wanted || searched[order[rank]].includes(wanted)),
    );
    if (value("sort") === "best") {
      // Better cases are already ranked by their gain; all others run from the worst.
      const group = (rank) => sorts.best.indexOf(Number(states[rank]));
      ranks.sort((a, b) => group(a) - group(b) || (group(a) === 0 ? a - b : b - a));
    }
    const places = ranks.map((rank) => order[rank]);
    if (value("sort") === "id") places.sort((a, b) => sorts.id(index.ids[a], index.ids[b]));
    if (value("sort") === "category") places.sort((a, b) => index.categories[a] - index.categories[b]);
    return places;
  }

  let chosen = index.rankings[0].order;
  let start = 0;
  let latest = 0;

  // A later request overtakes an earlier one that still waits for its text.
  async function show(places, from) {
    const request = ++latest;
    const all = await places;
    const html = await Promise.all(all.slice(from, from + index.page).map(htmlOf));
    if (request !== latest) return;
    [chosen, start] = [all, from];
    rows.innerHTML = html.join("");
    describe();
  }

  function describe() {
    const last = start + rows.children.length;
    const numbers = { first: start + 1, last, all: chosen.length };
    const sentence = chosen.length ? count.dataset.some : count.dataset.none;
    count.textContent = sentence.replace(/\{(\w+)\}/g, (_, name) => numbers[name].toLocaleString("en"));
    previous.disabled = start === 0;
    next.disabled = last >= chosen.length;
    previous.hidden = next.hidden = chosen.length <= index.page;
  }

  async function turn(step) {
    await show(chosen, start + step * index.page);
    form.scrollIntoView();
  }

  // ---- Links and keys

  const hashOf = (id) => `#case=${encodeURIComponent(id)}`;
  const positionOf = (element) => start + [...rows.children].indexOf(element);

  function visit(element) {
    element.open = true;
    element.firstElementChild.focus({ preventScroll: true });
    element.scrollIntoView();
  }

  async function followLink() {
    const place = index.ids.indexOf(new URLSearchParams(location.hash.slice(1)).get("case"));
    if (place < 0) return;
    if (!chosen.includes(place)) form.reset();
    const places = chosen.includes(place) ? chosen : index.rankings[0].order;
    const position = places.indexOf(place);
    await show(places, position - (position % index.page));
    visit(rows.children[position % index.page]);
  }

  async function step(by) {
    const current = document.activeElement.closest(".ev-case");
    const position = current ? positionOf(current) + by : start;
    if (position < 0 || position >= chosen.length) return;
    if (current) current.open = false;
    const from = position - (position % index.page);
    if (from !== start) await show(chosen, from);
    visit(rows.children[position - from]);
  }

  function onOpen({ target }) {
    if (!target.matches(".ev-case[open]") || target.querySelector(".ev-link")) return;
    const link = Object.assign(document.createElement("a"), { className: "ev-link", textContent: count.dataset.link });
    link.href = hashOf(index.ids[chosen[positionOf(target)]]);
    target.lastElementChild.prepend(link);
  }

  function onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    if (form.contains(event.target)) return event.key === "Escape" && event.target.blur();
    const actions = {
      j: () => step(1),
      k: () => step(-1),
      "/": () => form.elements.text.focus(),
      Escape: () => rows.querySelectorAll(".ev-case").forEach((each) => (each.open = false)),
    };
    if (!(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  }

  // The overview's findings and worst cases lead to the list.
  function linkOverview() {
    const linked = (node, href) => {
      const link = Object.assign(document.createElement("a"), { href });
      node.replaceWith(link);
      return link;
    };
    document.querySelectorAll(".ev-chip").forEach((chip, number) => {
      const link = Object.assign(linked(chip, "#cases"), { className: chip.className });
      link.append(...chip.childNodes);
      link.addEventListener("click", () => {
        form.reset();
        form.elements.finding.value = number;
        show(matching(), 0);
      });
    });
    for (const { firstChild: name } of document.querySelectorAll(".ev-metrics td:last-child")) {
      const id = name?.textContent.trim();
      if (index.ids.includes(id)) linked(name, hashOf(id)).append(id);
    }
  }

  for (const option of [...form.elements.state.options].slice(1)) {
    const code = String(index.states.indexOf(option.value));
    if (!index.rankings.some(({ states }) => states.includes(code))) option.remove();
  }
  form.addEventListener("input", () => show(matching(), 0));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.elements.text.addEventListener("focus", allTexts);
  previous.addEventListener("click", () => turn(-1));
  next.addEventListener("click", () => turn(1));
  rows.addEventListener("toggle", onOpen, true);
  addEventListener("keydown", onKey);
  addEventListener("hashchange", followLink);
  form.hidden = pager.hidden = false;
  byId("blocked")?.remove();
  linkOverview();
  describe();
  followLink();
  // A larger report is read for searching only when someone means to, as its text takes much memory.
  if (total <= 20000) loaded.then(() => setTimeout(allTexts));
})();
