// https://html.spec.whatwg.org/multipage/#dom-dataset
partial interface SVGElement {
  [SameObject] readonly attribute DOMStringMap dataset;
};
