// What the Copy button and the button for the theme do.

async function copyCommand(copyButton) {
  const code = copyButton.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    copyButton.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages that are served without TLS.
    getSelection().selectAllChildren(code);
    copyButton.textContent = "Selected";
  }
  setTimeout(() => {
    copyButton.textContent = "Copy";
  }, 1500);
}

function toggleTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const current = root.dataset.theme ?? preferred;
  root.dataset.theme = current === "dark" ? "light" : "dark";
}
