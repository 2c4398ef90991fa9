// Users' text enters the page through textContent alone.
function add(parent, tag, className, text = "") {
  const child = Object.assign(document.createElement(tag), { className, textContent: text });
  return parent.appendChild(child);
}

// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS = ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#999999"];
const colourOf = (classIndex) => COLOURS[classIndex % COLOURS.length];

const PATIENCE = 3000; // milliseconds
const SILENT =
  "Python hasn't answered. If the kernel was restarted, choose Run All Cells in the Run menu: your " +
  "earlier answers are saved. If it is only busy, this goes on by itself.";

function render({ model, el }) {
  const root = add(el, "div", "parcus-highlighter");
  root.tabIndex = 0;
  root.setAttribute("role", "group");
  root.setAttribute("aria-label", "Highlighter");
  root.dataset.lmSuppressShortcuts = "true"; // or JupyterLab takes 1 to 6 for "make a heading"
  let view, marked, attached, classes, words, keys, cursor, drag, notice, advice, timer;

  function paint() {
    words.forEach((word, i) => {
      const dragged = drag && Math.min(drag.from, drag.to) <= i && i <= Math.max(drag.from, drag.to);
      word.classList.toggle("marked", dragged ? drag.on : marked.has(i));
      word.classList.toggle("cursor", i === cursor);
      const owners = [...attached].filter(([, own]) => own.has(i));
      const nameOf = ([c]) => view.classes[c][0];
      word.classList.toggle("attached", owners.length > 0);
      word.title = owners.map(nameOf).join(", ");
      // A class's name follows the last word of each of its highlights.
      word.dataset.classes = owners.filter(([, own]) => !own.has(i + 1)).map(nameOf).join(", ");
      if (owners.length) word.style.setProperty("--colour", colourOf(owners[0][0]));
    });
    if (!view.several) return;
    classes.forEach((element, i) => {
      element.classList.toggle("chosen", attached.has(i));
      element.ariaPressed = attached.has(i);
    });
  }

  // With several labels, a class takes the marked words. Without any, it switches on or off.
  function attach(i) {
    if (marked.size || !attached.delete(i)) attached.set(i, new Set([...(attached.get(i) ?? []), ...marked]));
    marked.clear();
    root.focus({ preventScroll: true });
    paint();
  }

  // A second Enter must not answer the next text, so "no class" has a key of its own.
  function save() {
    if (attached.size) send("save");
    else notice.textContent = "Pick a class first, or press N if none fits.";
  }

  function saveWithoutClass() {
    attached.clear();
    marked.clear();
    send("save");
  }

  function send(action, choice = null) {
    root.focus({ preventScroll: true });
    if (root.ariaBusy === "true") {
      if (notice.textContent !== SILENT) notice.textContent = "Busy, so that press didn't count.";
      return;
    }
    root.ariaBusy = "true";
    notice.textContent = action === "suspects" ? "Cross-validating…" : "";
    timer = setTimeout(() => (notice.textContent = SILENT), PATIENCE * (action === "suspects" ? 20 : 1));
    const byClass = [...attached].map(([i, own]) => [i, [...own]]);
    model.send({ turn: view.turn, action, choice, marked: [...marked], attached: byClass });
  }

  function button(parent, text, key, enabled, act) {
    const element = add(parent, "button", "");
    if (key) add(element, "kbd", "", key.toUpperCase());
    add(element, "bdi", "", text);
    element.disabled = !enabled;
    // The second half of a double click would answer the next text, unseen.
    element.onclick = (event) => event.detail > 1 || act();
    if (key && enabled) keys[key] = act;
    return element;
  }

  function field(parent, type, label, action) {
    const input = Object.assign(add(parent, "input", ""), { type, placeholder: label, ariaLabel: label });
    input.onkeydown = (event) => {
      event.stopPropagation(); // typing is no answer
      if (event.key === "Enter" && !event.isComposing && input.value.trim()) send(action, input.value);
    };
  }

  function move(step) {
    cursor = Math.max(0, Math.min(words.length - 1, cursor + step));
    words[cursor]?.scrollIntoView({ block: "nearest" });
    paint();
  }

  function toggle() {
    if (words[cursor] && !marked.delete(cursor)) marked.add(cursor);
    paint();
  }

  function drawText() {
    const text = add(root, "div", "text", view.words.length ? "" : "All done.");
    text.dir = "auto";
    words = view.words.map(([gap, word], i) => {
      text.append(gap);
      const span = add(text, "span", "word", word);
      span.onpointerdown = (event) => {
        if (event.button !== 0) return;
        span.releasePointerCapture(event.pointerId); // so that a finger can drag on to other words
        drag = { from: i, to: i, on: !marked.has(i) };
        paint();
      };
      span.onpointerenter = () => {
        if (!drag) return;
        drag.to = i;
        paint();
      };
      return span;
    });
  }

  function draw() {
    view = model.get("view");
    [marked, cursor, drag] = [new Set(view.marked), -1, null];
    attached = new Map(view.attached.map(([i, own]) => [i, new Set(own)]));
    keys = { arrowright: () => move(1), arrowleft: () => move(-1), " ": toggle };
    const hadFocus = root.contains(document.activeElement);
    clearTimeout(timer);
    root.replaceChildren();
    root.ariaBusy = "false";
    const where = view.rows.length ? `Row ${view.rows.join(", ")}. ` : "";
    const then = view.several ? "pick their class. Do so for each class, and save" : "pick the class";
    add(root, "p", "hint", `${where}Click or drag over the words that decide, then ${then}.`);
    drawText();
    const row = add(root, "div", "buttons");
    const open = words.length > 0;
    classes = view.classes.map(([name, count, chosen], i) => {
      const pick = () => (view.several ? attach(i) : send("answer", i));
      const element = button(row, name, "1234567890"[i], open, pick);
      element.className = chosen ? "class chosen" : "class";
      if (view.several) element.style.setProperty("--colour", colourOf(i));
      add(element, "small", "", count);
      return element;
    });
    if (view.several) {
      button(row, "Save", "enter", open, save);
      button(row, "No class", "n", open, saveWithoutClass);
    }
    button(row, "Skip", "s", open, () => send("answer"));
    button(row, "Back", "b", view.back, () => send("back"));
    button(row, "Undo", "u", view.undo, () => send("undo"));
    if (view.touring) button(row, "Stop visiting", "x", true, () => send("stop"));
    notice = add(root, "p", "problem", view.problem);
    notice.setAttribute("role", "alert");
    if (view.remark) add(root, "p", "remark", view.remark);
    const tools = add(root, "div", "buttons");
    field(tools, "search", "Search", "search");
    field(tools, "number", "Go to row", "jump");
    field(tools, "text", "New class", "add");
    button(tools, "Suspect labels", "", true, () => send("suspects"));
    advice = add(root, "div", "");
    add(root, "p", "status hint", view.status).setAttribute("role", "status");
    drawAdvice();
    paint();
    if (hadFocus) root.focus({ preventScroll: true });
  }

  // Drawn separately, so that a late guess never clears the user's marks.
  function drawAdvice() {
    const { turn, guess, concepts = [], problem } = model.get("advice");
    const isCurrent = turn === view.turn;
    advice.replaceChildren();
    if (isCurrent && problem) add(advice, "p", "problem", problem);
    if (guess) add(advice, "p", "guess", `The model's guess: ${isCurrent ? guess : "…"}`);
    for (const [name, nearest] of concepts) {
      const line = add(advice, "p", "concept");
      add(add(line, "b", ""), "bdi", "", name);
      line.append(": ");
      add(line, "bdi", "", nearest);
    }
  }

  function endDrag(event) {
    if (!drag) return;
    if (event.type === "pointerup") {
      words.forEach((word, i) => marked[word.classList.contains("marked") ? "add" : "delete"](i));
    }
    drag = null;
    root.focus({ preventScroll: true });
    paint();
  }

  root.onkeydown = (event) => {
    const act = keys[event.key.toLowerCase()];
    const pressesButton = [" ", "Enter"].includes(event.key) && event.target !== root;
    if (!act || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    event.stopPropagation();
    if (!event.repeat || event.key.startsWith("Arrow")) act();
  };
  const listeners = new AbortController();
  for (const type of ["pointerup", "pointercancel"]) {
    window.addEventListener(type, endDrag, { signal: listeners.signal });
  }
  model.on("change:view", draw);
  model.on("change:advice", drawAdvice);
  draw();
  return () => {
    listeners.abort();
    clearTimeout(timer);
    model.off("change:view", draw);
    model.off("change:advice", drawAdvice);
  };
}

export default { render };
