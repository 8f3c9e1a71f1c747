const data = JSON.parse(document.getElementById("slider-data").textContent);
const [choice, position, caption] = ["slider-prior", "slider-stop", "slider-text"].map(id => document.getElementById(id));
const figures = [...document.querySelectorAll("#slider figure")];
const outline = curve => `0,102 ${curve.map((y, x) => `${(200 * (x + 0.5)) / curve.length},${102 - y}`).join(" ")} 200,102`;

function draw() {
  const [text, curves] = data.sliders[choice.selectedIndex][1][position.value];
  caption.textContent = text;
  figures.forEach((figure, at) => {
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
document.getElementById("slider").hidden = false;
choose();
