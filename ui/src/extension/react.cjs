// Argo CD's UI shares its React, which is 16 up to Argo CD 3.4 and 19 from then on.
module.exports = window.React;
