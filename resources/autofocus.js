// @ts-check
// The `autofocus` attribute, which Servo lacks. This runs in every document, before the page's own
// scripts. A frame may not take the focus from the page around it.
if (window === top) {
  addEventListener(
    "DOMContentLoaded",
    () => {
      const wanted = document.querySelector("[autofocus]");
      const unclaimed = document.activeElement === document.body && !location.hash;
      if (wanted instanceof HTMLElement && unclaimed) wanted.focus();
    },
    { once: true },
  );
}
