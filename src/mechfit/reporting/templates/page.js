const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function button(text, action) {
  const made = Object.assign(document.createElement("button"), { type: "button", textContent: text });
  made.addEventListener("click", () => action(made));
  return made;
}

// Saving figures

const download = (href, name) => Object.assign(document.createElement("a"), { href, download: name }).click();

function asPng(image) {
  const scale = 600 / 96; // dots to the inch, over a page's pixels to the inch
  const size = { width: scale * image.naturalWidth, height: scale * image.naturalHeight };
  const canvas = Object.assign(document.createElement("canvas"), size), context = canvas.getContext("2d");
  context.fillStyle = "white";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

for (const figure of all("figure[data-name]")) {
  const image = figure.querySelector("img"), row = Object.assign(document.createElement("div"), { className: "save" });
  row.append(
    button("Save SVG", () => download(image.src, `${figure.dataset.name}.svg`)),
    button("Save PNG", () => download(asPng(image), `${figure.dataset.name}.png`)),
  );
  figure.append(row);
}

// Copying text

for (const holder of all("[data-copy]")) {
  holder.append(button(holder.dataset.label, async pressed => {
    const copied = await navigator.clipboard?.writeText(holder.dataset.copy).then(() => true, () => false);
    pressed.textContent = copied ? "Copied" : "The browser refused. Select the text instead.";
    setTimeout(() => (pressed.textContent = holder.dataset.label), 3000);
  }));
}

// A table that is too wide for the screen becomes a list, in which each cell names its column.

function nameCells(table) {
  const spread = row => [...row.cells].flatMap(cell => Array(cell.colSpan).fill(cell.textContent.trim()));
  const headings = [...table.tHead.rows].map(spread);
  for (const cell of all("tbody td:not([colspan])", table)) {
    cell.dataset.heading = headings.map(row => row[cell.cellIndex]).filter(Boolean).join(": ");
  }
}
all(".scroll > table").filter(each => each.tHead).forEach(nameCells);

function fitTables() {
  for (const holder of all(".scroll")) {
    holder.classList.remove("stacked");
    holder.classList.toggle("stacked", innerWidth < 700 && holder.scrollWidth > holder.clientWidth);
  }
}
addEventListener("resize", fitTables);
document.addEventListener("toggle", fitTables, true);
fitTables();

// The slider. Its controls have autocomplete="off", or Back would restore them and not the curves.

function slider(holder) {
  const data = JSON.parse(document.getElementById("slider-data").textContent);
  const [choice, position, caption] = ["prior", "stop", "text"].map(id => document.getElementById(`slider-${id}`));
  const outline = curve => `0,102 ${curve.map((y, x) => `${(200 * (x + 0.5)) / curve.length},${102 - y}`).join(" ")} 200,102`;

  function draw() {
    const [text, curves] = data.sliders[choice.selectedIndex][1][position.value];
    caption.textContent = text;
    all("figure", holder).forEach((figure, at) => {
      figure.querySelector(".before").setAttribute("points", outline(data.stated[at][0]));
      figure.querySelector(".after").setAttribute("points", outline(curves[at][0]));
      figure.querySelector("output").textContent = curves[at][1];
    });
  }

  function choose() {
    const stops = data.sliders[choice.selectedIndex][1];
    position.max = stops.length - 1;
    position.value = stops.findIndex(([text]) => text === "as stated");
    draw();
  }

  choice.addEventListener("change", choose);
  position.addEventListener("input", draw);
  holder.hidden = false;
  choose();
}
all("#slider").forEach(slider);
