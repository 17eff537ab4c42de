// Stands in for Argo CD's UI in tests/ui. It shares its React, mounts late, and hears of a page only from then on.
import React from "react";
import * as ReactDOM from "react-dom";
import * as client from "react-dom/client";

const heard = [];
let tab;
Object.assign(window, { React, ReactDOM });
window.extensionsAPI = {
  registerAppViewExtension: (component) => (tab = component),
  registerSystemLevelExtension: (component) => heard.forEach((listener) => listener(component)),
};

class Host extends React.Component {
  state = {};
  componentDidMount() {
    heard.push((page) => this.setState({ page }));
    window.openTab = (application) => this.setState({ page: tab, application });
  }
  render() {
    const { page, application } = this.state;
    return React.createElement("div", { className: "theme-light" }, page && React.createElement(page, { application }));
  }
}
const [element, root] = [React.createElement(Host), document.getElementById("app")];
setTimeout(() => (client.createRoot ? client.createRoot(root).render(element) : client.render(element, root)), 100);
