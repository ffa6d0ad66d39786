// @ts-check
// Small parts of HTML that Servo lacks and real sites assume. It runs in every document, before
// the page's own scripts, and has nothing to do with WebMCP.
(() => {
  // Libraries extend this class as they load, whether or not anything is ever dragged.
  if (!("DragEvent" in globalThis)) {
    class DragEvent extends MouseEvent {
      #dataTransfer;

      /**
       * @param {string} type
       * @param {DragEventInit} [init]
       */
      constructor(type, init) {
        super(type, init);
        this.#dataTransfer = init?.dataTransfer ?? null;
      }

      get dataTransfer() {
        return this.#dataTransfer;
      }
    }
    Object.defineProperty(globalThis, "DragEvent", { value: DragEvent, writable: true, configurable: true });
  }

  if (!("dataset" in SVGElement.prototype)) {
    /** @type {(key: string | symbol) => string} */
    const attribute = (key) => `data-${String(key).replace(/[A-Z]/g, (c) => `-${c.toLowerCase()}`)}`;
    Object.defineProperty(SVGElement.prototype, "dataset", {
      configurable: true,
      /** @this {SVGElement} */
      get() {
        // An HTML element with the same attributes gives the names and values.
        const twin = document.createElement("i");
        for (const { name, value } of this.attributes) {
          if (name.startsWith("data-")) twin.setAttribute(name, value);
        }
        return new Proxy(twin.dataset, {
          get: (_, key) => this.getAttribute(attribute(key)) ?? undefined,
          set: (_, key, value) => {
            this.setAttribute(attribute(key), value);
            return true;
          },
          deleteProperty: (_, key) => {
            this.removeAttribute(attribute(key));
            return true;
          },
        });
      },
    });
  }

  // `:read-write` misses `contenteditable`, so sites take what is typed in an editor for shortcuts.
  const EDITABLE = ":is(:read-write, [contenteditable]:not([contenteditable=false]))";
  const nativeMatches = Element.prototype.matches;
  /** @type {(this: Element, selectors: string) => boolean} */
  function matches(selectors) {
    return nativeMatches.call(this, `${selectors}`.replaceAll(":read-write", EDITABLE));
  }
  Object.assign(Element.prototype, { matches });

  // The `autofocus` attribute. A frame may not take the focus from the page around it.
  const autofocus = () => {
    const wanted = document.querySelector("[autofocus]");
    const unclaimed = document.activeElement === document.body && !location.hash;
    if (wanted instanceof HTMLElement && unclaimed) wanted.focus();
  };
  if (window === top) addEventListener("DOMContentLoaded", autofocus, { once: true });
})();
