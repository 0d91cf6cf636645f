# For the skin gate: dark, medium or light. These faces are model-labelled, by the face network.
face-01.jpg: light
face-02.jpg: medium
face-03.jpg: dark
face-04.jpg: light
face-05.jpg: light
face-06.jpg: dark
face-07.jpg: dark
face-08.jpg: light
face-09.jpg: dark
face-10.jpg: light
face-11.jpg: dark
