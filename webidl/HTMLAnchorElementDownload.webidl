// https://html.spec.whatwg.org/multipage/#dom-a-download
partial interface HTMLAnchorElement {
  [CEReactions] attribute DOMString download;
};
