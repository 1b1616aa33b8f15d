// The page can be read, and its files saved, without any of this.
(() => {
  const folds = [...document.querySelectorAll("details")];
  const onClick = (button, action) => {
    button.hidden = false;
    button.addEventListener("click", action);
  };

  const reveal = (hash) => {
    const target = document.getElementById(hash.slice(1));
    for (let fold = target; fold; fold = fold.parentElement.closest("details")) fold.open = true;
    target?.scrollIntoView();
  };
  for (const link of document.querySelectorAll('a[href^="#"]')) {
    link.addEventListener("click", () => reveal(link.hash));
  }
  reveal(location.hash);

  const unfold = document.getElementById("unfold");
  onClick(unfold, () => {
    const open = unfold.textContent === "Unfold all";
    for (const fold of folds) fold.open = open;
    unfold.textContent = open ? "Fold all" : "Unfold all";
  });

  // For browsers whose style sheets cannot unfold them.
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = folds.filter((fold) => !fold.open);
    for (const fold of folded) fold.open = true;
  });
  addEventListener("afterprint", () => {
    for (const fold of folded) fold.open = false;
  });

  let dark = matchMedia("(prefers-color-scheme: dark)").matches;
  onClick(document.getElementById("theme"), () => {
    dark = !dark;
    document.documentElement.style.colorScheme = dark ? "dark" : "light";
  });

  for (const button of document.querySelectorAll(".copy")) {
    onClick(button, async () => {
      const file = button.closest(".file");
      const bytes = atob(file.querySelector("a").href.split(",")[1]);
      const text = new TextDecoder().decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));
      try {
        await navigator.clipboard.writeText(text);
        button.textContent = "Copied";
      } catch {
        // The browser keeps the page from its clipboard, so the reader must press the keys.
        const fold = file.querySelector("details");
        fold.open = true;
        getSelection().selectAllChildren(fold.lastElementChild);
        button.textContent = "Selected";
      }
      setTimeout(() => (button.textContent = "Copy"), 2000);
    });
  }
})();
