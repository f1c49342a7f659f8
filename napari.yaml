name: napari-nnseg
display_name: nnseg
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: napari-nnseg.adaptive
      title: "Segment: adaptive"
      python_name: napari_nnseg.widgets.docks:adaptive
    - id: napari-nnseg.pretrained
      title: "Segment: pretrained"
      python_name: napari_nnseg.widgets.docks:pretrained
    - id: napari-nnseg.cells
      title: "Segment: cells"
      python_name: napari_nnseg.widgets.docks:cells
    - id: napari-nnseg.bpn
      title: "Segment: bpn"
      python_name: napari_nnseg.widgets.docks:bpn
    - id: napari-nnseg.cpn
      title: "Segment: cpn"
      python_name: napari_nnseg.widgets.docks:cpn
    - id: napari-nnseg.bpn_cpn
      title: "Segment: bpn-cpn"
      python_name: napari_nnseg.widgets.docks:bpn_cpn
    - id: napari-nnseg.kohonen
      title: "Segment: kohonen"
      python_name: napari_nnseg.widgets.docks:kohonen
    - id: napari-nnseg.svd
      title: "Segment: svd"
      python_name: napari_nnseg.widgets.docks:svd
    - id: napari-nnseg.edges
      title: "Segment: edges"
      python_name: napari_nnseg.widgets.docks:edges
    - id: napari-nnseg.trace
      title: "Segment: trace"
      python_name: napari_nnseg.widgets.docks:trace
    - id: napari-nnseg.study
      title: "Study"
      python_name: napari_nnseg.widgets.docks.study:StudyDock
    - id: napari-nnseg.compare
      title: "Compare methods"
      python_name: napari_nnseg.widgets.docks.compare:CompareDock
    - id: napari-nnseg.objects
      title: "Objects"
      python_name: napari_nnseg.widgets.docks.objects:ObjectsDock
    - id: napari-nnseg.measure
      title: "Measure"
      python_name: napari_nnseg.widgets.docks.measure:MeasureDock
    - id: napari-nnseg.batch
      title: "Batch"
      python_name: napari_nnseg.widgets.docks.batch:BatchDock
    - id: napari-nnseg.read_images
      title: "Open images and slides"
      python_name: napari_nnseg.widgets.reader:image_reader
    - id: napari-nnseg.read_marks
      title: "Open annotations"
      python_name: napari_nnseg.widgets.reader:annotation_reader
    - id: napari-nnseg.write_marks
      title: "Save shapes as GeoJSON"
      python_name: napari_nnseg.widgets.writer:write_shapes
    - id: napari-nnseg.histology
      title: "Histology sample"
      python_name: napari_nnseg.widgets.samples:histology
    - id: napari-nnseg.textures
      title: "Texture sample"
      python_name: napari_nnseg.widgets.samples:textures
  widgets:
    - {command: napari-nnseg.adaptive, display_name: "Segment: adaptive", tabify: true}
    - {command: napari-nnseg.pretrained, display_name: "Segment: pretrained", tabify: true}
    - {command: napari-nnseg.cells, display_name: "Segment: cells", tabify: true}
    - {command: napari-nnseg.bpn, display_name: "Segment: bpn", tabify: true}
    - {command: napari-nnseg.cpn, display_name: "Segment: cpn", tabify: true}
    - {command: napari-nnseg.bpn_cpn, display_name: "Segment: bpn-cpn", tabify: true}
    - {command: napari-nnseg.kohonen, display_name: "Segment: kohonen", tabify: true}
    - {command: napari-nnseg.svd, display_name: "Segment: svd", tabify: true}
    - {command: napari-nnseg.edges, display_name: "Segment: edges", tabify: true}
    - {command: napari-nnseg.trace, display_name: "Segment: trace", tabify: true}
    - {command: napari-nnseg.study, display_name: "Study", tabify: true}
    - {command: napari-nnseg.compare, display_name: "Compare methods", tabify: true}
    - {command: napari-nnseg.objects, display_name: "Objects", tabify: true}
    - {command: napari-nnseg.measure, display_name: "Measure", tabify: true}
    - {command: napari-nnseg.batch, display_name: "Batch", tabify: true}
  readers:
    - command: napari-nnseg.read_images
      accepts_directories: true
      filename_patterns:
        ["*.tif", "*.tiff", "*.btf", "*.tf2", "*.tf8", "*.svs", "*.ndpi", "*.scn", "*.qptiff",
         "*.lsm", "*.stk", "*.companion.ome", "*.zarr", "*.czi", "*.nd2", "*.lif", "*.dcm", "*.mrxs",
         "*.bif", "*.h5", "*.hdf5", "*.ims", "*.mrc", "*.mrcs", "*.rec", "*.st", "*.nii", "*.nii.gz"]
    - command: napari-nnseg.read_marks
      filename_patterns: ["*.geojson", "*.geojson.gz", "*.roi", "*.zip", "*.xml"]
  writers:
    - command: napari-nnseg.write_marks
      display_name: Shapes with classes
      layer_types: [shapes]
      filename_extensions: [.geojson]
  sample_data:
    - {key: histology, display_name: Histology with rectangles, command: napari-nnseg.histology}
    - {key: textures, display_name: Textures with rectangles, command: napari-nnseg.textures}
