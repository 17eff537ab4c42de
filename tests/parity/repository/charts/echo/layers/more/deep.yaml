level: deep
deep: true
